"""Pure functions over text: tokens, sentences, numbers, extraction. Import each module by itself."""
