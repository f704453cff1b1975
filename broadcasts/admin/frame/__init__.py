"""What every page is built from: routes, forms, lists and the sidebar. It holds no subject."""
