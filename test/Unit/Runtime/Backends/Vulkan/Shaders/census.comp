// Each thread adds 1 to the counter of its block.
#version 450

layout(push_constant) uniform Words {
  uint base[3], token;
  uint start;
  uint width[2], height[2];
};
layout(binding = 0) buffer Counters { uint counters[]; };

void main() {
  uvec3 id = uvec3(base[0], base[1], base[2]) + gl_WorkGroupID;
  atomicAdd(counters[start + (id.z * height[0] + id.y) * width[0] + id.x], 1);
}
