"""The built-in rules. Importing a module under this package registers its rules."""
