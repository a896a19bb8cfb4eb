"""The reference harness: it drives codex on either transport and keeps every rule.

It needs only the standard library, so the folder can be copied and run as `python FOLDER app-server` or
`python FOLDER exec`. Start reading at driver.py, which is all that knows about the kit's files.
"""
