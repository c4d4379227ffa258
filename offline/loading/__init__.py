"""Recordings and other trackers' files as a pandas table or an xarray dataset, for analyses of the user's own."""
