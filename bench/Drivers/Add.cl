// The kernel of Launches.h, whose blocks have 256 threads, for AMD processors.

kernel void add(global int *data, long value) {
  data[__builtin_amdgcn_workgroup_id_x() * 256 +
       __builtin_amdgcn_workitem_id_x()] += value;
}
