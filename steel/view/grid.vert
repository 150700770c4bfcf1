uniform vec3 extent; // the drawn part of the plane: its centre, and its radius
varying vec2 place;

void main() {
  place = extent.xy + 2.0 * extent.z * position.xy;
  gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
}
