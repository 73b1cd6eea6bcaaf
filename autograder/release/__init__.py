"""Write the students' repository, with nothing private in it."""
