"""The dashboard. Every module here has a `router` of HTML pages."""
