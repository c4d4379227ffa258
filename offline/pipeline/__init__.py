"""From what a user gives to a report: finding the inputs, analysing each, and pooling the results."""
