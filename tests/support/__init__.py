"""What the end-to-end tests share. They see kernscope only as a user does, through `target/dist`."""
