"""From a model that MuJoCo has compiled to a Newton model with the same physics."""
