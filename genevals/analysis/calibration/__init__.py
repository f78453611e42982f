def section(study):  # type: ignore
    return {}
