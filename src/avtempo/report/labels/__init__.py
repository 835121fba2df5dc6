"""A person's labels on a sample of replies: how far the judge agrees, and the scores corrected for its errors."""
