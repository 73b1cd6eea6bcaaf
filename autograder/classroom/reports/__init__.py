"""A class's grades as pages, spreadsheets and terminal output."""
