// y[i] = x[i] + addend, in blocks of 64.
#version 450

layout(push_constant) uniform Words {
  uint base[3], token;
  uint xStart, yStart;
  uint count[2];
  int addend[2];
};
layout(binding = 0) readonly buffer X { int x[]; };
layout(binding = 1) writeonly buffer Y { int y[]; };

void main() {
  uint i = (base[0] + gl_WorkGroupID.x) * 64 + gl_LocalInvocationID.x;
  if (i < count[0])
    y[yStart + i] = x[xStart + i] + addend[0];
}
