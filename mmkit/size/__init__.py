"""What a vocabulary's size buys in compression and costs in parameters."""
