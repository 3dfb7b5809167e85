"""The gcstream command."""
