/* The ids of HIP 7.1. Unreported calls have 0.
 * Made by xtask/amd_signatures.py: do not edit.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTRACER_DETAIL_HIP_IDS_H_
#define ROCTRACER_DETAIL_HIP_IDS_H_

enum hip_api_id_t {
    HIP_API_ID_NONE = 0,
    HIP_API_ID_FIRST = 1,
    HIP_API_ID___hipPopCallConfiguration = 1,
    HIP_API_ID___hipPushCallConfiguration = 2,
    HIP_API_ID_hipArray3DCreate = 3,
    HIP_API_ID_hipArrayCreate = 4,
    HIP_API_ID_hipArrayDestroy = 5,
    HIP_API_ID_hipChooseDeviceR0000 = 6,
    HIP_API_ID_hipConfigureCall = 7,
    HIP_API_ID_hipCtxCreate = 8,
    HIP_API_ID_hipCtxDestroy = 9,
    HIP_API_ID_hipCtxDisablePeerAccess = 10,
    HIP_API_ID_hipCtxEnablePeerAccess = 11,
    HIP_API_ID_hipCtxGetApiVersion = 12,
    HIP_API_ID_hipCtxGetCacheConfig = 13,
    HIP_API_ID_hipCtxGetCurrent = 14,
    HIP_API_ID_hipCtxGetDevice = 15,
    HIP_API_ID_hipCtxGetFlags = 16,
    HIP_API_ID_hipCtxGetSharedMemConfig = 17,
    HIP_API_ID_hipCtxPopCurrent = 18,
    HIP_API_ID_hipCtxPushCurrent = 19,
    HIP_API_ID_hipCtxSetCacheConfig = 20,
    HIP_API_ID_hipCtxSetCurrent = 21,
    HIP_API_ID_hipCtxSetSharedMemConfig = 22,
    HIP_API_ID_hipCtxSynchronize = 23,
    HIP_API_ID_hipDestroyExternalMemory = 24,
    HIP_API_ID_hipDestroyExternalSemaphore = 25,
    HIP_API_ID_hipDeviceCanAccessPeer = 26,
    HIP_API_ID_hipDeviceComputeCapability = 27,
    HIP_API_ID_hipDeviceDisablePeerAccess = 28,
    HIP_API_ID_hipDeviceEnablePeerAccess = 29,
    HIP_API_ID_hipDeviceGet = 30,
    HIP_API_ID_hipDeviceGetAttribute = 31,
    HIP_API_ID_hipDeviceGetByPCIBusId = 32,
    HIP_API_ID_hipDeviceGetCacheConfig = 33,
    HIP_API_ID_hipDeviceGetLimit = 34,
    HIP_API_ID_hipDeviceGetName = 35,
    HIP_API_ID_hipDeviceGetP2PAttribute = 36,
    HIP_API_ID_hipDeviceGetPCIBusId = 37,
    HIP_API_ID_hipDeviceGetSharedMemConfig = 38,
    HIP_API_ID_hipDeviceGetStreamPriorityRange = 39,
    HIP_API_ID_hipDevicePrimaryCtxGetState = 40,
    HIP_API_ID_hipDevicePrimaryCtxRelease = 41,
    HIP_API_ID_hipDevicePrimaryCtxReset = 42,
    HIP_API_ID_hipDevicePrimaryCtxRetain = 43,
    HIP_API_ID_hipDevicePrimaryCtxSetFlags = 44,
    HIP_API_ID_hipDeviceReset = 45,
    HIP_API_ID_hipDeviceSetCacheConfig = 46,
    HIP_API_ID_hipDeviceSetSharedMemConfig = 47,
    HIP_API_ID_hipDeviceSynchronize = 48,
    HIP_API_ID_hipDeviceTotalMem = 49,
    HIP_API_ID_hipDrvMemcpy2DUnaligned = 51,
    HIP_API_ID_hipDrvMemcpy3D = 52,
    HIP_API_ID_hipDrvMemcpy3DAsync = 53,
    HIP_API_ID_hipEventCreate = 54,
    HIP_API_ID_hipEventCreateWithFlags = 55,
    HIP_API_ID_hipEventDestroy = 56,
    HIP_API_ID_hipEventElapsedTime = 57,
    HIP_API_ID_hipEventQuery = 58,
    HIP_API_ID_hipEventRecord = 59,
    HIP_API_ID_hipEventSynchronize = 60,
    HIP_API_ID_hipExtGetLinkTypeAndHopCount = 61,
    HIP_API_ID_hipExtLaunchKernel = 62,
    HIP_API_ID_hipExtLaunchMultiKernelMultiDevice = 63,
    HIP_API_ID_hipExtMallocWithFlags = 64,
    HIP_API_ID_hipExtModuleLaunchKernel = 65,
    HIP_API_ID_hipExtStreamCreateWithCUMask = 66,
    HIP_API_ID_hipExtStreamGetCUMask = 67,
    HIP_API_ID_hipExternalMemoryGetMappedBuffer = 68,
    HIP_API_ID_hipFree = 69,
    HIP_API_ID_hipFreeArray = 70,
    HIP_API_ID_hipFreeHost = 71,
    HIP_API_ID_hipFreeMipmappedArray = 72,
    HIP_API_ID_hipFuncGetAttribute = 73,
    HIP_API_ID_hipFuncGetAttributes = 74,
    HIP_API_ID_hipFuncSetAttribute = 75,
    HIP_API_ID_hipFuncSetCacheConfig = 76,
    HIP_API_ID_hipFuncSetSharedMemConfig = 77,
    HIP_API_ID_hipGetDevice = 78,
    HIP_API_ID_hipGetDeviceCount = 79,
    HIP_API_ID_hipGetDeviceFlags = 80,
    HIP_API_ID_hipGetDevicePropertiesR0000 = 81,
    HIP_API_ID_hipGetLastError = 84,
    HIP_API_ID_hipGetMipmappedArrayLevel = 85,
    HIP_API_ID_hipGetSymbolAddress = 86,
    HIP_API_ID_hipGetSymbolSize = 87,
    HIP_API_ID_hipHccModuleLaunchKernel = 88,
    HIP_API_ID_hipHostAlloc = 89,
    HIP_API_ID_hipHostFree = 90,
    HIP_API_ID_hipHostGetDevicePointer = 91,
    HIP_API_ID_hipHostGetFlags = 92,
    HIP_API_ID_hipHostMalloc = 93,
    HIP_API_ID_hipHostRegister = 94,
    HIP_API_ID_hipHostUnregister = 95,
    HIP_API_ID_hipImportExternalMemory = 96,
    HIP_API_ID_hipImportExternalSemaphore = 97,
    HIP_API_ID_hipInit = 98,
    HIP_API_ID_hipIpcCloseMemHandle = 99,
    HIP_API_ID_hipIpcGetEventHandle = 100,
    HIP_API_ID_hipIpcGetMemHandle = 101,
    HIP_API_ID_hipIpcOpenEventHandle = 102,
    HIP_API_ID_hipIpcOpenMemHandle = 103,
    HIP_API_ID_hipLaunchByPtr = 104,
    HIP_API_ID_hipLaunchCooperativeKernel = 105,
    HIP_API_ID_hipLaunchCooperativeKernelMultiDevice = 106,
    HIP_API_ID_hipLaunchKernel = 107,
    HIP_API_ID_hipMalloc = 108,
    HIP_API_ID_hipMalloc3D = 109,
    HIP_API_ID_hipMalloc3DArray = 110,
    HIP_API_ID_hipMallocArray = 111,
    HIP_API_ID_hipMallocHost = 112,
    HIP_API_ID_hipMallocManaged = 113,
    HIP_API_ID_hipMallocMipmappedArray = 114,
    HIP_API_ID_hipMallocPitch = 115,
    HIP_API_ID_hipMemAdvise = 116,
    HIP_API_ID_hipMemAllocHost = 117,
    HIP_API_ID_hipMemAllocPitch = 118,
    HIP_API_ID_hipMemGetAddressRange = 119,
    HIP_API_ID_hipMemGetInfo = 120,
    HIP_API_ID_hipMemPrefetchAsync = 121,
    HIP_API_ID_hipMemPtrGetInfo = 122,
    HIP_API_ID_hipMemRangeGetAttribute = 123,
    HIP_API_ID_hipMemRangeGetAttributes = 124,
    HIP_API_ID_hipMemcpy = 125,
    HIP_API_ID_hipMemcpy2D = 126,
    HIP_API_ID_hipMemcpy2DAsync = 127,
    HIP_API_ID_hipMemcpy2DFromArray = 128,
    HIP_API_ID_hipMemcpy2DFromArrayAsync = 129,
    HIP_API_ID_hipMemcpy2DToArray = 130,
    HIP_API_ID_hipMemcpy2DToArrayAsync = 131,
    HIP_API_ID_hipMemcpy3D = 132,
    HIP_API_ID_hipMemcpy3DAsync = 133,
    HIP_API_ID_hipMemcpyAsync = 134,
    HIP_API_ID_hipMemcpyAtoH = 135,
    HIP_API_ID_hipMemcpyDtoD = 136,
    HIP_API_ID_hipMemcpyDtoDAsync = 137,
    HIP_API_ID_hipMemcpyDtoH = 138,
    HIP_API_ID_hipMemcpyDtoHAsync = 139,
    HIP_API_ID_hipMemcpyFromArray = 140,
    HIP_API_ID_hipMemcpyFromSymbol = 141,
    HIP_API_ID_hipMemcpyFromSymbolAsync = 142,
    HIP_API_ID_hipMemcpyHtoA = 143,
    HIP_API_ID_hipMemcpyHtoD = 144,
    HIP_API_ID_hipMemcpyHtoDAsync = 145,
    HIP_API_ID_hipMemcpyParam2D = 146,
    HIP_API_ID_hipMemcpyParam2DAsync = 147,
    HIP_API_ID_hipMemcpyPeer = 148,
    HIP_API_ID_hipMemcpyPeerAsync = 149,
    HIP_API_ID_hipMemcpyToArray = 150,
    HIP_API_ID_hipMemcpyToSymbol = 151,
    HIP_API_ID_hipMemcpyToSymbolAsync = 152,
    HIP_API_ID_hipMemcpyWithStream = 153,
    HIP_API_ID_hipMemset = 154,
    HIP_API_ID_hipMemset2D = 155,
    HIP_API_ID_hipMemset2DAsync = 156,
    HIP_API_ID_hipMemset3D = 157,
    HIP_API_ID_hipMemset3DAsync = 158,
    HIP_API_ID_hipMemsetAsync = 159,
    HIP_API_ID_hipMemsetD16 = 160,
    HIP_API_ID_hipMemsetD16Async = 161,
    HIP_API_ID_hipMemsetD32 = 162,
    HIP_API_ID_hipMemsetD32Async = 163,
    HIP_API_ID_hipMemsetD8 = 164,
    HIP_API_ID_hipMemsetD8Async = 165,
    HIP_API_ID_hipModuleGetFunction = 166,
    HIP_API_ID_hipModuleGetGlobal = 167,
    HIP_API_ID_hipModuleGetTexRef = 168,
    HIP_API_ID_hipModuleLaunchKernel = 169,
    HIP_API_ID_hipModuleLoad = 170,
    HIP_API_ID_hipModuleLoadData = 171,
    HIP_API_ID_hipModuleLoadDataEx = 172,
    HIP_API_ID_hipModuleOccupancyMaxActiveBlocksPerMultiprocessor = 173,
    HIP_API_ID_hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags = 174,
    HIP_API_ID_hipModuleOccupancyMaxPotentialBlockSize = 175,
    HIP_API_ID_hipModuleOccupancyMaxPotentialBlockSizeWithFlags = 176,
    HIP_API_ID_hipModuleUnload = 177,
    HIP_API_ID_hipOccupancyMaxActiveBlocksPerMultiprocessor = 178,
    HIP_API_ID_hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags = 179,
    HIP_API_ID_hipOccupancyMaxPotentialBlockSize = 180,
    HIP_API_ID_hipPeekAtLastError = 181,
    HIP_API_ID_hipPointerGetAttributes = 182,
    HIP_API_ID_hipProfilerStart = 183,
    HIP_API_ID_hipProfilerStop = 184,
    HIP_API_ID_hipSetDevice = 186,
    HIP_API_ID_hipSetDeviceFlags = 187,
    HIP_API_ID_hipSetupArgument = 188,
    HIP_API_ID_hipSignalExternalSemaphoresAsync = 189,
    HIP_API_ID_hipStreamAddCallback = 190,
    HIP_API_ID_hipStreamAttachMemAsync = 191,
    HIP_API_ID_hipStreamCreate = 192,
    HIP_API_ID_hipStreamCreateWithFlags = 193,
    HIP_API_ID_hipStreamCreateWithPriority = 194,
    HIP_API_ID_hipStreamDestroy = 195,
    HIP_API_ID_hipStreamGetFlags = 196,
    HIP_API_ID_hipStreamGetPriority = 197,
    HIP_API_ID_hipStreamQuery = 198,
    HIP_API_ID_hipStreamSynchronize = 199,
    HIP_API_ID_hipStreamWaitEvent = 200,
    HIP_API_ID_hipStreamWaitValue32 = 201,
    HIP_API_ID_hipStreamWaitValue64 = 202,
    HIP_API_ID_hipStreamWriteValue32 = 203,
    HIP_API_ID_hipStreamWriteValue64 = 204,
    HIP_API_ID_hipWaitExternalSemaphoresAsync = 205,
    HIP_API_ID_hipCreateSurfaceObject = 206,
    HIP_API_ID_hipDestroySurfaceObject = 207,
    HIP_API_ID_hipGraphAddKernelNode = 208,
    HIP_API_ID_hipGraphAddMemcpyNode = 209,
    HIP_API_ID_hipGraphAddMemsetNode = 210,
    HIP_API_ID_hipGraphCreate = 211,
    HIP_API_ID_hipGraphDestroy = 212,
    HIP_API_ID_hipGraphExecDestroy = 213,
    HIP_API_ID_hipGraphInstantiate = 214,
    HIP_API_ID_hipGraphLaunch = 215,
    HIP_API_ID_hipMipmappedArrayCreate = 216,
    HIP_API_ID_hipMipmappedArrayDestroy = 217,
    HIP_API_ID_hipMipmappedArrayGetLevel = 218,
    HIP_API_ID_hipStreamBeginCapture = 219,
    HIP_API_ID_hipStreamEndCapture = 220,
    HIP_API_ID_hipTexRefGetAddress = 221,
    HIP_API_ID_hipTexRefGetFlags = 222,
    HIP_API_ID_hipTexRefGetFormat = 223,
    HIP_API_ID_hipTexRefGetMaxAnisotropy = 224,
    HIP_API_ID_hipTexRefGetMipMappedArray = 225,
    HIP_API_ID_hipTexRefGetMipmapLevelBias = 226,
    HIP_API_ID_hipTexRefGetMipmapLevelClamp = 227,
    HIP_API_ID_hipTexRefSetAddress = 228,
    HIP_API_ID_hipTexRefSetAddress2D = 229,
    HIP_API_ID_hipTexRefSetBorderColor = 230,
    HIP_API_ID_hipTexRefSetFormat = 231,
    HIP_API_ID_hipTexRefSetMaxAnisotropy = 232,
    HIP_API_ID_hipTexRefSetMipmapLevelClamp = 233,
    HIP_API_ID_hipTexRefSetMipmappedArray = 234,
    HIP_API_ID_hipGLGetDevices = 235,
    HIP_API_ID_hipGraphAddDependencies = 236,
    HIP_API_ID_hipGraphAddEmptyNode = 237,
    HIP_API_ID_hipGraphExecKernelNodeSetParams = 238,
    HIP_API_ID_hipGraphGetNodes = 239,
    HIP_API_ID_hipGraphGetRootNodes = 240,
    HIP_API_ID_hipGraphKernelNodeGetParams = 241,
    HIP_API_ID_hipGraphKernelNodeSetParams = 242,
    HIP_API_ID_hipGraphMemcpyNodeGetParams = 243,
    HIP_API_ID_hipGraphMemcpyNodeSetParams = 244,
    HIP_API_ID_hipGraphMemsetNodeGetParams = 245,
    HIP_API_ID_hipGraphMemsetNodeSetParams = 246,
    HIP_API_ID_hipGraphicsGLRegisterBuffer = 247,
    HIP_API_ID_hipGraphicsMapResources = 248,
    HIP_API_ID_hipGraphicsResourceGetMappedPointer = 249,
    HIP_API_ID_hipGraphicsUnmapResources = 250,
    HIP_API_ID_hipGraphicsUnregisterResource = 251,
    HIP_API_ID_hipGraphAddChildGraphNode = 252,
    HIP_API_ID_hipGraphAddEventRecordNode = 253,
    HIP_API_ID_hipGraphAddEventWaitNode = 254,
    HIP_API_ID_hipGraphAddHostNode = 255,
    HIP_API_ID_hipGraphAddMemcpyNode1D = 256,
    HIP_API_ID_hipGraphAddMemcpyNodeFromSymbol = 257,
    HIP_API_ID_hipGraphAddMemcpyNodeToSymbol = 258,
    HIP_API_ID_hipGraphChildGraphNodeGetGraph = 259,
    HIP_API_ID_hipGraphClone = 260,
    HIP_API_ID_hipGraphDestroyNode = 261,
    HIP_API_ID_hipGraphEventRecordNodeGetEvent = 262,
    HIP_API_ID_hipGraphEventRecordNodeSetEvent = 263,
    HIP_API_ID_hipGraphEventWaitNodeGetEvent = 264,
    HIP_API_ID_hipGraphEventWaitNodeSetEvent = 265,
    HIP_API_ID_hipGraphExecChildGraphNodeSetParams = 266,
    HIP_API_ID_hipGraphExecEventRecordNodeSetEvent = 267,
    HIP_API_ID_hipGraphExecEventWaitNodeSetEvent = 268,
    HIP_API_ID_hipGraphExecHostNodeSetParams = 269,
    HIP_API_ID_hipGraphExecMemcpyNodeSetParams = 270,
    HIP_API_ID_hipGraphExecMemcpyNodeSetParams1D = 271,
    HIP_API_ID_hipGraphExecMemcpyNodeSetParamsFromSymbol = 272,
    HIP_API_ID_hipGraphExecMemcpyNodeSetParamsToSymbol = 273,
    HIP_API_ID_hipGraphExecMemsetNodeSetParams = 274,
    HIP_API_ID_hipGraphExecUpdate = 275,
    HIP_API_ID_hipGraphGetEdges = 276,
    HIP_API_ID_hipGraphHostNodeGetParams = 277,
    HIP_API_ID_hipGraphHostNodeSetParams = 278,
    HIP_API_ID_hipGraphInstantiateWithFlags = 279,
    HIP_API_ID_hipGraphMemcpyNodeSetParams1D = 280,
    HIP_API_ID_hipGraphMemcpyNodeSetParamsFromSymbol = 281,
    HIP_API_ID_hipGraphMemcpyNodeSetParamsToSymbol = 282,
    HIP_API_ID_hipGraphNodeFindInClone = 283,
    HIP_API_ID_hipGraphNodeGetDependencies = 284,
    HIP_API_ID_hipGraphNodeGetDependentNodes = 285,
    HIP_API_ID_hipGraphNodeGetType = 286,
    HIP_API_ID_hipGraphRemoveDependencies = 287,
    HIP_API_ID_hipStreamGetCaptureInfo = 288,
    HIP_API_ID_hipStreamGetCaptureInfo_v2 = 289,
    HIP_API_ID_hipStreamIsCapturing = 290,
    HIP_API_ID_hipStreamUpdateCaptureDependencies = 291,
    HIP_API_ID_hipDrvPointerGetAttributes = 292,
    HIP_API_ID_hipGraphicsGLRegisterImage = 293,
    HIP_API_ID_hipGraphicsSubResourceGetMappedArray = 294,
    HIP_API_ID_hipPointerGetAttribute = 295,
    HIP_API_ID_hipThreadExchangeStreamCaptureMode = 297,
    HIP_API_ID_hipDeviceGetUuid = 298,
    HIP_API_ID_hipGetChannelDesc = 299,
    HIP_API_ID_hipGraphKernelNodeGetAttribute = 300,
    HIP_API_ID_hipGraphKernelNodeSetAttribute = 301,
    HIP_API_ID_hipLaunchHostFunc = 302,
    HIP_API_ID_hipDeviceGetDefaultMemPool = 303,
    HIP_API_ID_hipDeviceGetMemPool = 304,
    HIP_API_ID_hipDeviceSetMemPool = 305,
    HIP_API_ID_hipFreeAsync = 306,
    HIP_API_ID_hipMallocAsync = 307,
    HIP_API_ID_hipMallocFromPoolAsync = 308,
    HIP_API_ID_hipMemPoolCreate = 309,
    HIP_API_ID_hipMemPoolDestroy = 310,
    HIP_API_ID_hipMemPoolExportPointer = 311,
    HIP_API_ID_hipMemPoolExportToShareableHandle = 312,
    HIP_API_ID_hipMemPoolGetAccess = 313,
    HIP_API_ID_hipMemPoolGetAttribute = 314,
    HIP_API_ID_hipMemPoolImportFromShareableHandle = 315,
    HIP_API_ID_hipMemPoolImportPointer = 316,
    HIP_API_ID_hipMemPoolSetAccess = 317,
    HIP_API_ID_hipMemPoolSetAttribute = 318,
    HIP_API_ID_hipMemPoolTrimTo = 319,
    HIP_API_ID_hipMemAddressFree = 320,
    HIP_API_ID_hipMemAddressReserve = 321,
    HIP_API_ID_hipMemCreate = 322,
    HIP_API_ID_hipMemExportToShareableHandle = 323,
    HIP_API_ID_hipMemGetAccess = 324,
    HIP_API_ID_hipMemGetAllocationGranularity = 325,
    HIP_API_ID_hipMemGetAllocationPropertiesFromHandle = 326,
    HIP_API_ID_hipMemImportFromShareableHandle = 327,
    HIP_API_ID_hipMemMap = 328,
    HIP_API_ID_hipMemMapArrayAsync = 329,
    HIP_API_ID_hipMemRelease = 330,
    HIP_API_ID_hipMemRetainAllocationHandle = 331,
    HIP_API_ID_hipMemSetAccess = 332,
    HIP_API_ID_hipMemUnmap = 333,
    HIP_API_ID_hipDeviceSetGraphMemAttribute = 334,
    HIP_API_ID_hipDeviceGetGraphMemAttribute = 335,
    HIP_API_ID_hipDeviceGraphMemTrim = 336,
    HIP_API_ID_hipDeviceSetLimit = 337,
    HIP_API_ID_hipTexRefSetArray = 338,
    HIP_API_ID_hipTexRefSetFlags = 339,
    HIP_API_ID_hipTexRefSetMipmapLevelBias = 340,
    HIP_API_ID_hipDriverGetVersion = 341,
    HIP_API_ID_hipGraphUpload = 342,
    HIP_API_ID_hipRuntimeGetVersion = 343,
    HIP_API_ID_hipUserObjectCreate = 344,
    HIP_API_ID_hipUserObjectRelease = 345,
    HIP_API_ID_hipUserObjectRetain = 346,
    HIP_API_ID_hipGraphRetainUserObject = 347,
    HIP_API_ID_hipGraphReleaseUserObject = 348,
    HIP_API_ID_hipGraphDebugDotPrint = 349,
    HIP_API_ID_hipGraphKernelNodeCopyAttributes = 350,
    HIP_API_ID_hipGraphNodeGetEnabled = 351,
    HIP_API_ID_hipGraphNodeSetEnabled = 352,
    HIP_API_ID_hipPointerSetAttribute = 353,
    HIP_API_ID_hipGraphAddMemAllocNode = 354,
    HIP_API_ID_hipGraphAddMemFreeNode = 355,
    HIP_API_ID_hipGraphMemAllocNodeGetParams = 356,
    HIP_API_ID_hipGraphMemFreeNodeGetParams = 357,
    HIP_API_ID_hipModuleLaunchCooperativeKernel = 358,
    HIP_API_ID_hipModuleLaunchCooperativeKernelMultiDevice = 359,
    HIP_API_ID_hipArray3DGetDescriptor = 360,
    HIP_API_ID_hipArrayGetDescriptor = 361,
    HIP_API_ID_hipArrayGetInfo = 362,
    HIP_API_ID_hipStreamGetDevice = 363,
    HIP_API_ID_hipExternalMemoryGetMappedMipmappedArray = 364,
    HIP_API_ID_hipChooseDeviceR0600 = 365,
    HIP_API_ID_hipDrvGraphAddMemcpyNode = 366,
    HIP_API_ID_hipDrvGraphAddMemsetNode = 367,
    HIP_API_ID_hipDrvGraphMemcpyNodeGetParams = 368,
    HIP_API_ID_hipDrvGraphMemcpyNodeSetParams = 369,
    HIP_API_ID_hipGetDevicePropertiesR0600 = 370,
    HIP_API_ID_hipGraphAddExternalSemaphoresSignalNode = 371,
    HIP_API_ID_hipGraphAddExternalSemaphoresWaitNode = 372,
    HIP_API_ID_hipGraphExecExternalSemaphoresSignalNodeSetParams = 373,
    HIP_API_ID_hipGraphExecExternalSemaphoresWaitNodeSetParams = 374,
    HIP_API_ID_hipGraphExternalSemaphoresSignalNodeGetParams = 375,
    HIP_API_ID_hipGraphExternalSemaphoresSignalNodeSetParams = 376,
    HIP_API_ID_hipGraphExternalSemaphoresWaitNodeGetParams = 377,
    HIP_API_ID_hipGraphExternalSemaphoresWaitNodeSetParams = 378,
    HIP_API_ID_hipExtGetLastError = 379,
    HIP_API_ID_hipGraphAddNode = 380,
    HIP_API_ID_hipGetProcAddress = 381,
    HIP_API_ID_hipGraphExecGetFlags = 382,
    HIP_API_ID_hipGraphExecNodeSetParams = 383,
    HIP_API_ID_hipGraphInstantiateWithParams = 384,
    HIP_API_ID_hipGraphNodeSetParams = 385,
    HIP_API_ID_hipDrvGraphAddMemFreeNode = 386,
    HIP_API_ID_hipDrvGraphExecMemcpyNodeSetParams = 387,
    HIP_API_ID_hipDrvGraphExecMemsetNodeSetParams = 388,
    HIP_API_ID_hipTexRefGetArray = 389,
    HIP_API_ID_hipTexRefGetBorderColor = 390,
    HIP_API_ID_hipStreamBeginCaptureToGraph = 391,
    HIP_API_ID_hipGetFuncBySymbol = 392,
    HIP_API_ID_hipMemcpy2DArrayToArray = 400,
    HIP_API_ID_hipMemcpyAtoA = 401,
    HIP_API_ID_hipMemcpyAtoD = 402,
    HIP_API_ID_hipMemcpyAtoHAsync = 403,
    HIP_API_ID_hipMemcpyDtoA = 404,
    HIP_API_ID_hipMemcpyHtoAAsync = 405,
    HIP_API_ID_hipSetValidDevices = 406,
    HIP_API_ID_hipStreamBatchMemOp = 408,
    HIP_API_ID_hipGraphAddBatchMemOpNode = 409,
    HIP_API_ID_hipGraphBatchMemOpNodeGetParams = 410,
    HIP_API_ID_hipGraphBatchMemOpNodeSetParams = 411,
    HIP_API_ID_hipGraphExecBatchMemOpNodeSetParams = 412,
    HIP_API_ID_hipEventRecordWithFlags = 413,
    HIP_API_ID_hipLinkAddData = 414,
    HIP_API_ID_hipLinkAddFile = 415,
    HIP_API_ID_hipLinkComplete = 416,
    HIP_API_ID_hipLinkCreate = 417,
    HIP_API_ID_hipLinkDestroy = 418,
    HIP_API_ID_hipLaunchKernelExC = 419,
    HIP_API_ID_hipDrvLaunchKernelEx = 420,
    HIP_API_ID_hipModuleGetFunctionCount = 421,
    HIP_API_ID_hipMemsetD2D16 = 422,
    HIP_API_ID_hipMemsetD2D16Async = 423,
    HIP_API_ID_hipMemsetD2D32 = 424,
    HIP_API_ID_hipMemsetD2D32Async = 425,
    HIP_API_ID_hipMemsetD2D8 = 426,
    HIP_API_ID_hipMemsetD2D8Async = 427,
    HIP_API_ID_hipStreamGetAttribute = 428,
    HIP_API_ID_hipStreamSetAttribute = 429,
    HIP_API_ID_hipModuleLoadFatBinary = 430,
    HIP_API_ID_hipMemcpy3DBatchAsync = 431,
    HIP_API_ID_hipMemcpy3DPeer = 432,
    HIP_API_ID_hipMemcpy3DPeerAsync = 433,
    HIP_API_ID_hipMemcpyBatchAsync = 434,
    HIP_API_ID_hipGetDriverEntryPoint = 435,
    HIP_API_ID_hipMemPrefetchAsync_v2 = 436,
    HIP_API_ID_hipMemAdvise_v2 = 437,
    HIP_API_ID_hipStreamGetId = 438,
    HIP_API_ID_hipLibraryLoadData = 439,
    HIP_API_ID_hipLibraryLoadFromFile = 440,
    HIP_API_ID_hipLibraryUnload = 441,
    HIP_API_ID_hipLibraryGetKernel = 442,
    HIP_API_ID_hipLibraryGetKernelCount = 443,
    HIP_API_ID_hipMemGetHandleForAddressRange = 444,
    HIP_API_ID_hipBindTexture = 0,
    HIP_API_ID_hipBindTexture2D = 0,
    HIP_API_ID_hipBindTextureToArray = 0,
    HIP_API_ID_hipBindTextureToMipmappedArray = 0,
    HIP_API_ID_hipCreateTextureObject = 0,
    HIP_API_ID_hipDestroyTextureObject = 0,
    HIP_API_ID_hipDeviceGetCount = 0,
    HIP_API_ID_hipDeviceGetTexture1DLinearMaxWidth = 0,
    HIP_API_ID_hipGetTextureAlignmentOffset = 0,
    HIP_API_ID_hipGetTextureObjectResourceDesc = 0,
    HIP_API_ID_hipGetTextureObjectResourceViewDesc = 0,
    HIP_API_ID_hipGetTextureObjectTextureDesc = 0,
    HIP_API_ID_hipGetTextureReference = 0,
    HIP_API_ID_hipTexObjectCreate = 0,
    HIP_API_ID_hipTexObjectDestroy = 0,
    HIP_API_ID_hipTexObjectGetResourceDesc = 0,
    HIP_API_ID_hipTexObjectGetResourceViewDesc = 0,
    HIP_API_ID_hipTexObjectGetTextureDesc = 0,
    HIP_API_ID_hipTexRefGetAddressMode = 0,
    HIP_API_ID_hipTexRefGetFilterMode = 0,
    HIP_API_ID_hipTexRefGetMipmapFilterMode = 0,
    HIP_API_ID_hipTexRefSetAddressMode = 0,
    HIP_API_ID_hipTexRefSetFilterMode = 0,
    HIP_API_ID_hipTexRefSetMipmapFilterMode = 0,
    HIP_API_ID_hipUnbindTexture = 0,
    HIP_API_ID_hipChooseDevice = HIP_API_ID_hipChooseDeviceR0600,
    HIP_API_ID_hipGetDeviceProperties = HIP_API_ID_hipGetDevicePropertiesR0600,
    HIP_API_ID_LAST = 444
};

/* Applies X to the name of each function that has an id. */
#define ROCTRACER_FOR_EACH_HIP_CALL(X) \
    X(__hipPopCallConfiguration) \
    X(__hipPushCallConfiguration) \
    X(hipArray3DCreate) \
    X(hipArrayCreate) \
    X(hipArrayDestroy) \
    X(hipChooseDeviceR0000) \
    X(hipConfigureCall) \
    X(hipCtxCreate) \
    X(hipCtxDestroy) \
    X(hipCtxDisablePeerAccess) \
    X(hipCtxEnablePeerAccess) \
    X(hipCtxGetApiVersion) \
    X(hipCtxGetCacheConfig) \
    X(hipCtxGetCurrent) \
    X(hipCtxGetDevice) \
    X(hipCtxGetFlags) \
    X(hipCtxGetSharedMemConfig) \
    X(hipCtxPopCurrent) \
    X(hipCtxPushCurrent) \
    X(hipCtxSetCacheConfig) \
    X(hipCtxSetCurrent) \
    X(hipCtxSetSharedMemConfig) \
    X(hipCtxSynchronize) \
    X(hipDestroyExternalMemory) \
    X(hipDestroyExternalSemaphore) \
    X(hipDeviceCanAccessPeer) \
    X(hipDeviceComputeCapability) \
    X(hipDeviceDisablePeerAccess) \
    X(hipDeviceEnablePeerAccess) \
    X(hipDeviceGet) \
    X(hipDeviceGetAttribute) \
    X(hipDeviceGetByPCIBusId) \
    X(hipDeviceGetCacheConfig) \
    X(hipDeviceGetLimit) \
    X(hipDeviceGetName) \
    X(hipDeviceGetP2PAttribute) \
    X(hipDeviceGetPCIBusId) \
    X(hipDeviceGetSharedMemConfig) \
    X(hipDeviceGetStreamPriorityRange) \
    X(hipDevicePrimaryCtxGetState) \
    X(hipDevicePrimaryCtxRelease) \
    X(hipDevicePrimaryCtxReset) \
    X(hipDevicePrimaryCtxRetain) \
    X(hipDevicePrimaryCtxSetFlags) \
    X(hipDeviceReset) \
    X(hipDeviceSetCacheConfig) \
    X(hipDeviceSetSharedMemConfig) \
    X(hipDeviceSynchronize) \
    X(hipDeviceTotalMem) \
    X(hipDrvMemcpy2DUnaligned) \
    X(hipDrvMemcpy3D) \
    X(hipDrvMemcpy3DAsync) \
    X(hipEventCreate) \
    X(hipEventCreateWithFlags) \
    X(hipEventDestroy) \
    X(hipEventElapsedTime) \
    X(hipEventQuery) \
    X(hipEventRecord) \
    X(hipEventSynchronize) \
    X(hipExtGetLinkTypeAndHopCount) \
    X(hipExtLaunchKernel) \
    X(hipExtLaunchMultiKernelMultiDevice) \
    X(hipExtMallocWithFlags) \
    X(hipExtModuleLaunchKernel) \
    X(hipExtStreamCreateWithCUMask) \
    X(hipExtStreamGetCUMask) \
    X(hipExternalMemoryGetMappedBuffer) \
    X(hipFree) \
    X(hipFreeArray) \
    X(hipFreeHost) \
    X(hipFreeMipmappedArray) \
    X(hipFuncGetAttribute) \
    X(hipFuncGetAttributes) \
    X(hipFuncSetAttribute) \
    X(hipFuncSetCacheConfig) \
    X(hipFuncSetSharedMemConfig) \
    X(hipGetDevice) \
    X(hipGetDeviceCount) \
    X(hipGetDeviceFlags) \
    X(hipGetDevicePropertiesR0000) \
    X(hipGetLastError) \
    X(hipGetMipmappedArrayLevel) \
    X(hipGetSymbolAddress) \
    X(hipGetSymbolSize) \
    X(hipHccModuleLaunchKernel) \
    X(hipHostAlloc) \
    X(hipHostFree) \
    X(hipHostGetDevicePointer) \
    X(hipHostGetFlags) \
    X(hipHostMalloc) \
    X(hipHostRegister) \
    X(hipHostUnregister) \
    X(hipImportExternalMemory) \
    X(hipImportExternalSemaphore) \
    X(hipInit) \
    X(hipIpcCloseMemHandle) \
    X(hipIpcGetEventHandle) \
    X(hipIpcGetMemHandle) \
    X(hipIpcOpenEventHandle) \
    X(hipIpcOpenMemHandle) \
    X(hipLaunchByPtr) \
    X(hipLaunchCooperativeKernel) \
    X(hipLaunchCooperativeKernelMultiDevice) \
    X(hipLaunchKernel) \
    X(hipMalloc) \
    X(hipMalloc3D) \
    X(hipMalloc3DArray) \
    X(hipMallocArray) \
    X(hipMallocHost) \
    X(hipMallocManaged) \
    X(hipMallocMipmappedArray) \
    X(hipMallocPitch) \
    X(hipMemAdvise) \
    X(hipMemAllocHost) \
    X(hipMemAllocPitch) \
    X(hipMemGetAddressRange) \
    X(hipMemGetInfo) \
    X(hipMemPrefetchAsync) \
    X(hipMemPtrGetInfo) \
    X(hipMemRangeGetAttribute) \
    X(hipMemRangeGetAttributes) \
    X(hipMemcpy) \
    X(hipMemcpy2D) \
    X(hipMemcpy2DAsync) \
    X(hipMemcpy2DFromArray) \
    X(hipMemcpy2DFromArrayAsync) \
    X(hipMemcpy2DToArray) \
    X(hipMemcpy2DToArrayAsync) \
    X(hipMemcpy3D) \
    X(hipMemcpy3DAsync) \
    X(hipMemcpyAsync) \
    X(hipMemcpyAtoH) \
    X(hipMemcpyDtoD) \
    X(hipMemcpyDtoDAsync) \
    X(hipMemcpyDtoH) \
    X(hipMemcpyDtoHAsync) \
    X(hipMemcpyFromArray) \
    X(hipMemcpyFromSymbol) \
    X(hipMemcpyFromSymbolAsync) \
    X(hipMemcpyHtoA) \
    X(hipMemcpyHtoD) \
    X(hipMemcpyHtoDAsync) \
    X(hipMemcpyParam2D) \
    X(hipMemcpyParam2DAsync) \
    X(hipMemcpyPeer) \
    X(hipMemcpyPeerAsync) \
    X(hipMemcpyToArray) \
    X(hipMemcpyToSymbol) \
    X(hipMemcpyToSymbolAsync) \
    X(hipMemcpyWithStream) \
    X(hipMemset) \
    X(hipMemset2D) \
    X(hipMemset2DAsync) \
    X(hipMemset3D) \
    X(hipMemset3DAsync) \
    X(hipMemsetAsync) \
    X(hipMemsetD16) \
    X(hipMemsetD16Async) \
    X(hipMemsetD32) \
    X(hipMemsetD32Async) \
    X(hipMemsetD8) \
    X(hipMemsetD8Async) \
    X(hipModuleGetFunction) \
    X(hipModuleGetGlobal) \
    X(hipModuleGetTexRef) \
    X(hipModuleLaunchKernel) \
    X(hipModuleLoad) \
    X(hipModuleLoadData) \
    X(hipModuleLoadDataEx) \
    X(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor) \
    X(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags) \
    X(hipModuleOccupancyMaxPotentialBlockSize) \
    X(hipModuleOccupancyMaxPotentialBlockSizeWithFlags) \
    X(hipModuleUnload) \
    X(hipOccupancyMaxActiveBlocksPerMultiprocessor) \
    X(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags) \
    X(hipOccupancyMaxPotentialBlockSize) \
    X(hipPeekAtLastError) \
    X(hipPointerGetAttributes) \
    X(hipProfilerStart) \
    X(hipProfilerStop) \
    X(hipSetDevice) \
    X(hipSetDeviceFlags) \
    X(hipSetupArgument) \
    X(hipSignalExternalSemaphoresAsync) \
    X(hipStreamAddCallback) \
    X(hipStreamAttachMemAsync) \
    X(hipStreamCreate) \
    X(hipStreamCreateWithFlags) \
    X(hipStreamCreateWithPriority) \
    X(hipStreamDestroy) \
    X(hipStreamGetFlags) \
    X(hipStreamGetPriority) \
    X(hipStreamQuery) \
    X(hipStreamSynchronize) \
    X(hipStreamWaitEvent) \
    X(hipStreamWaitValue32) \
    X(hipStreamWaitValue64) \
    X(hipStreamWriteValue32) \
    X(hipStreamWriteValue64) \
    X(hipWaitExternalSemaphoresAsync) \
    X(hipCreateSurfaceObject) \
    X(hipDestroySurfaceObject) \
    X(hipGraphAddKernelNode) \
    X(hipGraphAddMemcpyNode) \
    X(hipGraphAddMemsetNode) \
    X(hipGraphCreate) \
    X(hipGraphDestroy) \
    X(hipGraphExecDestroy) \
    X(hipGraphInstantiate) \
    X(hipGraphLaunch) \
    X(hipMipmappedArrayCreate) \
    X(hipMipmappedArrayDestroy) \
    X(hipMipmappedArrayGetLevel) \
    X(hipStreamBeginCapture) \
    X(hipStreamEndCapture) \
    X(hipTexRefGetAddress) \
    X(hipTexRefGetFlags) \
    X(hipTexRefGetFormat) \
    X(hipTexRefGetMaxAnisotropy) \
    X(hipTexRefGetMipMappedArray) \
    X(hipTexRefGetMipmapLevelBias) \
    X(hipTexRefGetMipmapLevelClamp) \
    X(hipTexRefSetAddress) \
    X(hipTexRefSetAddress2D) \
    X(hipTexRefSetBorderColor) \
    X(hipTexRefSetFormat) \
    X(hipTexRefSetMaxAnisotropy) \
    X(hipTexRefSetMipmapLevelClamp) \
    X(hipTexRefSetMipmappedArray) \
    X(hipGLGetDevices) \
    X(hipGraphAddDependencies) \
    X(hipGraphAddEmptyNode) \
    X(hipGraphExecKernelNodeSetParams) \
    X(hipGraphGetNodes) \
    X(hipGraphGetRootNodes) \
    X(hipGraphKernelNodeGetParams) \
    X(hipGraphKernelNodeSetParams) \
    X(hipGraphMemcpyNodeGetParams) \
    X(hipGraphMemcpyNodeSetParams) \
    X(hipGraphMemsetNodeGetParams) \
    X(hipGraphMemsetNodeSetParams) \
    X(hipGraphicsGLRegisterBuffer) \
    X(hipGraphicsMapResources) \
    X(hipGraphicsResourceGetMappedPointer) \
    X(hipGraphicsUnmapResources) \
    X(hipGraphicsUnregisterResource) \
    X(hipGraphAddChildGraphNode) \
    X(hipGraphAddEventRecordNode) \
    X(hipGraphAddEventWaitNode) \
    X(hipGraphAddHostNode) \
    X(hipGraphAddMemcpyNode1D) \
    X(hipGraphAddMemcpyNodeFromSymbol) \
    X(hipGraphAddMemcpyNodeToSymbol) \
    X(hipGraphChildGraphNodeGetGraph) \
    X(hipGraphClone) \
    X(hipGraphDestroyNode) \
    X(hipGraphEventRecordNodeGetEvent) \
    X(hipGraphEventRecordNodeSetEvent) \
    X(hipGraphEventWaitNodeGetEvent) \
    X(hipGraphEventWaitNodeSetEvent) \
    X(hipGraphExecChildGraphNodeSetParams) \
    X(hipGraphExecEventRecordNodeSetEvent) \
    X(hipGraphExecEventWaitNodeSetEvent) \
    X(hipGraphExecHostNodeSetParams) \
    X(hipGraphExecMemcpyNodeSetParams) \
    X(hipGraphExecMemcpyNodeSetParams1D) \
    X(hipGraphExecMemcpyNodeSetParamsFromSymbol) \
    X(hipGraphExecMemcpyNodeSetParamsToSymbol) \
    X(hipGraphExecMemsetNodeSetParams) \
    X(hipGraphExecUpdate) \
    X(hipGraphGetEdges) \
    X(hipGraphHostNodeGetParams) \
    X(hipGraphHostNodeSetParams) \
    X(hipGraphInstantiateWithFlags) \
    X(hipGraphMemcpyNodeSetParams1D) \
    X(hipGraphMemcpyNodeSetParamsFromSymbol) \
    X(hipGraphMemcpyNodeSetParamsToSymbol) \
    X(hipGraphNodeFindInClone) \
    X(hipGraphNodeGetDependencies) \
    X(hipGraphNodeGetDependentNodes) \
    X(hipGraphNodeGetType) \
    X(hipGraphRemoveDependencies) \
    X(hipStreamGetCaptureInfo) \
    X(hipStreamGetCaptureInfo_v2) \
    X(hipStreamIsCapturing) \
    X(hipStreamUpdateCaptureDependencies) \
    X(hipDrvPointerGetAttributes) \
    X(hipGraphicsGLRegisterImage) \
    X(hipGraphicsSubResourceGetMappedArray) \
    X(hipPointerGetAttribute) \
    X(hipThreadExchangeStreamCaptureMode) \
    X(hipDeviceGetUuid) \
    X(hipGetChannelDesc) \
    X(hipGraphKernelNodeGetAttribute) \
    X(hipGraphKernelNodeSetAttribute) \
    X(hipLaunchHostFunc) \
    X(hipDeviceGetDefaultMemPool) \
    X(hipDeviceGetMemPool) \
    X(hipDeviceSetMemPool) \
    X(hipFreeAsync) \
    X(hipMallocAsync) \
    X(hipMallocFromPoolAsync) \
    X(hipMemPoolCreate) \
    X(hipMemPoolDestroy) \
    X(hipMemPoolExportPointer) \
    X(hipMemPoolExportToShareableHandle) \
    X(hipMemPoolGetAccess) \
    X(hipMemPoolGetAttribute) \
    X(hipMemPoolImportFromShareableHandle) \
    X(hipMemPoolImportPointer) \
    X(hipMemPoolSetAccess) \
    X(hipMemPoolSetAttribute) \
    X(hipMemPoolTrimTo) \
    X(hipMemAddressFree) \
    X(hipMemAddressReserve) \
    X(hipMemCreate) \
    X(hipMemExportToShareableHandle) \
    X(hipMemGetAccess) \
    X(hipMemGetAllocationGranularity) \
    X(hipMemGetAllocationPropertiesFromHandle) \
    X(hipMemImportFromShareableHandle) \
    X(hipMemMap) \
    X(hipMemMapArrayAsync) \
    X(hipMemRelease) \
    X(hipMemRetainAllocationHandle) \
    X(hipMemSetAccess) \
    X(hipMemUnmap) \
    X(hipDeviceSetGraphMemAttribute) \
    X(hipDeviceGetGraphMemAttribute) \
    X(hipDeviceGraphMemTrim) \
    X(hipDeviceSetLimit) \
    X(hipTexRefSetArray) \
    X(hipTexRefSetFlags) \
    X(hipTexRefSetMipmapLevelBias) \
    X(hipDriverGetVersion) \
    X(hipGraphUpload) \
    X(hipRuntimeGetVersion) \
    X(hipUserObjectCreate) \
    X(hipUserObjectRelease) \
    X(hipUserObjectRetain) \
    X(hipGraphRetainUserObject) \
    X(hipGraphReleaseUserObject) \
    X(hipGraphDebugDotPrint) \
    X(hipGraphKernelNodeCopyAttributes) \
    X(hipGraphNodeGetEnabled) \
    X(hipGraphNodeSetEnabled) \
    X(hipPointerSetAttribute) \
    X(hipGraphAddMemAllocNode) \
    X(hipGraphAddMemFreeNode) \
    X(hipGraphMemAllocNodeGetParams) \
    X(hipGraphMemFreeNodeGetParams) \
    X(hipModuleLaunchCooperativeKernel) \
    X(hipModuleLaunchCooperativeKernelMultiDevice) \
    X(hipArray3DGetDescriptor) \
    X(hipArrayGetDescriptor) \
    X(hipArrayGetInfo) \
    X(hipStreamGetDevice) \
    X(hipExternalMemoryGetMappedMipmappedArray) \
    X(hipChooseDeviceR0600) \
    X(hipDrvGraphAddMemcpyNode) \
    X(hipDrvGraphAddMemsetNode) \
    X(hipDrvGraphMemcpyNodeGetParams) \
    X(hipDrvGraphMemcpyNodeSetParams) \
    X(hipGetDevicePropertiesR0600) \
    X(hipGraphAddExternalSemaphoresSignalNode) \
    X(hipGraphAddExternalSemaphoresWaitNode) \
    X(hipGraphExecExternalSemaphoresSignalNodeSetParams) \
    X(hipGraphExecExternalSemaphoresWaitNodeSetParams) \
    X(hipGraphExternalSemaphoresSignalNodeGetParams) \
    X(hipGraphExternalSemaphoresSignalNodeSetParams) \
    X(hipGraphExternalSemaphoresWaitNodeGetParams) \
    X(hipGraphExternalSemaphoresWaitNodeSetParams) \
    X(hipExtGetLastError) \
    X(hipGraphAddNode) \
    X(hipGetProcAddress) \
    X(hipGraphExecGetFlags) \
    X(hipGraphExecNodeSetParams) \
    X(hipGraphInstantiateWithParams) \
    X(hipGraphNodeSetParams) \
    X(hipDrvGraphAddMemFreeNode) \
    X(hipDrvGraphExecMemcpyNodeSetParams) \
    X(hipDrvGraphExecMemsetNodeSetParams) \
    X(hipTexRefGetArray) \
    X(hipTexRefGetBorderColor) \
    X(hipStreamBeginCaptureToGraph) \
    X(hipGetFuncBySymbol) \
    X(hipMemcpy2DArrayToArray) \
    X(hipMemcpyAtoA) \
    X(hipMemcpyAtoD) \
    X(hipMemcpyAtoHAsync) \
    X(hipMemcpyDtoA) \
    X(hipMemcpyHtoAAsync) \
    X(hipSetValidDevices) \
    X(hipStreamBatchMemOp) \
    X(hipGraphAddBatchMemOpNode) \
    X(hipGraphBatchMemOpNodeGetParams) \
    X(hipGraphBatchMemOpNodeSetParams) \
    X(hipGraphExecBatchMemOpNodeSetParams) \
    X(hipEventRecordWithFlags) \
    X(hipLinkAddData) \
    X(hipLinkAddFile) \
    X(hipLinkComplete) \
    X(hipLinkCreate) \
    X(hipLinkDestroy) \
    X(hipLaunchKernelExC) \
    X(hipDrvLaunchKernelEx) \
    X(hipModuleGetFunctionCount) \
    X(hipMemsetD2D16) \
    X(hipMemsetD2D16Async) \
    X(hipMemsetD2D32) \
    X(hipMemsetD2D32Async) \
    X(hipMemsetD2D8) \
    X(hipMemsetD2D8Async) \
    X(hipStreamGetAttribute) \
    X(hipStreamSetAttribute) \
    X(hipModuleLoadFatBinary) \
    X(hipMemcpy3DBatchAsync) \
    X(hipMemcpy3DPeer) \
    X(hipMemcpy3DPeerAsync) \
    X(hipMemcpyBatchAsync) \
    X(hipGetDriverEntryPoint) \
    X(hipMemPrefetchAsync_v2) \
    X(hipMemAdvise_v2) \
    X(hipStreamGetId) \
    X(hipLibraryLoadData) \
    X(hipLibraryLoadFromFile) \
    X(hipLibraryUnload) \
    X(hipLibraryGetKernel) \
    X(hipLibraryGetKernelCount) \
    X(hipMemGetHandleForAddressRange)

#endif
