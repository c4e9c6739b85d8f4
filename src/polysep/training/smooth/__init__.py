"""The default max-min trainer: a smoothed loss, warm-started growth, and choice by validation."""
