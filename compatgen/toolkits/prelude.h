/* Just enough of the C library and the CUDA runtime to parse the libraries' headers without them.
   The parser records how these types are spelt, never what they hold. */
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
#define NULL 0
#define __host__
#define __device__

#define COMPATGEN_OPAQUE(name) typedef struct compatgen_##name name
COMPATGEN_OPAQUE(FILE);
COMPATGEN_OPAQUE(dim3);
COMPATGEN_OPAQUE(float2);
COMPATGEN_OPAQUE(double2);
COMPATGEN_OPAQUE(cuComplex);
COMPATGEN_OPAQUE(cuFloatComplex);
COMPATGEN_OPAQUE(cuDoubleComplex);
COMPATGEN_OPAQUE(__half);
COMPATGEN_OPAQUE(__half2);
COMPATGEN_OPAQUE(__nv_bfloat16);
COMPATGEN_OPAQUE(__nv_bfloat162);
COMPATGEN_OPAQUE(__nv_fp8_e4m3);
COMPATGEN_OPAQUE(__nv_fp8_e5m2);
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUmemPoolHandle_st *cudaMemPool_t;

#define COMPATGEN_ENUM(name) typedef enum name##_t { compatgen_##name } name, name##_t
COMPATGEN_ENUM(cudaError);

#ifdef COMPATGEN_LACKS_LIBRARY_TYPES
COMPATGEN_ENUM(cudaDataType);
COMPATGEN_ENUM(libraryPropertyType);
COMPATGEN_ENUM(cudaEmulationStrategy);
COMPATGEN_ENUM(cudaEmulationMantissaControl);
COMPATGEN_ENUM(cudaEmulationSpecialValuesSupport);
#endif

#ifdef COMPATGEN_LACKS_CUSPARSE
COMPATGEN_ENUM(cusparseStatus);
COMPATGEN_ENUM(cusparseOperation);
COMPATGEN_ENUM(cusparseOrder);
#endif
