// What Warp's generated C++ needs to stand alone as WebAssembly, and the three functions that js/engine.js calls.
// wasm.py puts the source from standalone.py before this, and defines LEAVES.

#define EXPORT(name) __attribute__((export_name(#name))) name
#define OFFSET(leaf) __builtin_offsetof(ARGUMENTS, leaf)

extern "C" {

// WebAssembly has no fused multiply-add, and the C library's stand-in is slow. This nearly always rounds the same.
float plain_fmaf(float a, float b, float c) { return (double)a * b + c; }

// The C library's would make the module import a file system.
int printf(const char*, ...) { return 0; }

static ARGUMENTS arguments;
static const unsigned offsets[] = {LEAVES};

// The address of a leaf of the kernel's arguments.
void* EXPORT(leaf)(int index) { return (char*)&arguments + offsets[index]; }

// Point an array among the arguments at rows × columns items, or at a vector if `ndim` is 1.
void EXPORT(bind)(wp::array_t<char>* array, char* data, int item_bytes, int ndim, int rows, int columns) {
    *array = ndim == 1 ? wp::array_t<char>(data, rows) : wp::array_t<char>(data, rows, columns);
    for (int axis = 0; axis < ndim; axis++) array->strides[axis] *= item_bytes;
}

void EXPORT(launch)(unsigned worlds) {
    wp::launch_bounds_t<1> bounds = {{worlds}, worlds, 1};
    LAUNCH(&bounds, &arguments);
}

}
