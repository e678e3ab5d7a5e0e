"""The people page: name, merge, split and reject the people that `operabench cut` found."""
