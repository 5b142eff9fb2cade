"""Records: the typed state that an app keeps, such as a plan, an order or a ticket."""
