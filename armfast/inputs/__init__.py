"""The one layer that reads and checks what users pass. All later layers trust what it gives them."""
