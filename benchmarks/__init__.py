"""Each job timed beside a plain implementation, on the same inputs, models and cores. `make bench` runs them."""
