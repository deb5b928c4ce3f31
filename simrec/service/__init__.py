"""The service around an agent: what it is shown, when it trains and how it is called."""
