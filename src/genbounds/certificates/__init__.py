"""What all kinds of certificate share: the form of a method, its rows and its premises."""
