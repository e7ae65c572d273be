from manual import REFERENCE, generated_pages

pages = generated_pages()
for earlier in REFERENCE.glob("*.rst"):
    earlier.unlink()
for name, text in pages.items():
    (REFERENCE / name).write_text(text)
