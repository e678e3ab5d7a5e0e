"""What people read and receive: dataset cards, contact sheets and releases."""
