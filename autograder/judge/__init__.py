"""pytest as the judge. It holds the inputs and the answers, and never imports student code."""
