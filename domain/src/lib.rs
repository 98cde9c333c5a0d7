//! The airport's side of the exchange.
