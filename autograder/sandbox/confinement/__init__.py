"""The sandbox's layers. docs/confinement.md says what each one defends against."""
