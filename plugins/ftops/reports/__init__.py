"""Reports: what needs attention, drift, and their drawing as a page or in a terminal."""
