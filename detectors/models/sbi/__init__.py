"""Self-blended images (Shiohara and Yamasaki 2022): fakes made from real crops while training."""
