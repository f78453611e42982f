from genevals.cli import main

main()
