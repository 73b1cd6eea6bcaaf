"""Who is in the class, and what staff decide for them: roster, marks and lateness."""
