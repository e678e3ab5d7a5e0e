"""Each detector's parameters. They import no torch, so that a study is checked at once."""
