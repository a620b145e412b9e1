// y[i] = f16(x[i] / 2), from i8. A block an element.
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(push_constant) uniform Words { uint base[3], token, xStart, yStart; };
layout(binding = 0) readonly buffer X { int8_t x[]; };
layout(binding = 1) writeonly buffer Y { float16_t y[]; };

void main() {
  uint i = base[0] + gl_WorkGroupID.x;
  y[yStart + i] = float16_t(float(x[xStart + i]) * 0.5) * float16_t(1);
}
