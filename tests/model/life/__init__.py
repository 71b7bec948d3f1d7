"""Four shops that live through simulated time, and six judges of how cardsync serves them."""
