"""Holiday arrangements that an operator has loaded."""
