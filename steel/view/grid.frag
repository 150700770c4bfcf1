uniform vec3 extent;
uniform float cell;
varying vec2 place;

// How much of this pixel a line covers. Lines fade where they crowd together.
float lines(vec2 p) {
  vec2 pixel = fwidth(p);
  vec2 cover = max(1.0 - abs(fract(p - 0.5) - 0.5) / pixel, 0.0) * (1.0 - smoothstep(0.1, 0.5, pixel));
  return max(cover.x, cover.y);
}

void main() {
  float fade = 1.0 - smoothstep(0.25, 1.0, distance(place, extent.xy) / extent.z);
  float ink = 0.1 + 0.22 * lines(place / cell) + 0.22 * lines(place / (5.0 * cell));
  gl_FragColor = vec4(0.5, 0.54, 0.62, ink * fade);
}
