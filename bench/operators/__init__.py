"""Every operator beside the fastest ways to compute it from Python."""
