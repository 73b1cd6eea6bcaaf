"""The process that runs student code. It holds no secret and gives no verdict."""
