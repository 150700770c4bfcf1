"""Islands at rest are put to sleep, and cost almost nothing until something wakes them."""
