// Does what a script would, through the C API of the real Windows core, which here has no Python beside it.
// CORE PLUGIN NAMESPACE FILTER FORMAT WIDTH HEIGHT FRAMES IN OUT [NAME=FLOAT]...; both files hold bare planes.
#include <VapourSynth4.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

enum { core_path = 1, plugin_path, space, filter, format, width, height, length, in_path, out_path, first_argument };

static const VSAPI* api;
static const VSFrame *sources[64], *results[64];
static HANDLE arrivals;

static void require(int holds, const char* message) {
  if (holds) return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static VSMap* call(VSCore* core, const char* plugin, const char* function, VSMap* arguments) {
  VSPlugin* const found = api->getPluginByNamespace(plugin, core);
  require(found != NULL, "no such namespace");
  VSMap* const result = api->invoke(found, function, arguments);
  require(!api->mapGetError(result), api->mapGetError(result));
  api->freeMap(arguments);
  return result;
}

static const VSFrame* VS_CC serve(int n, int reason, void*, void**, VSFrameContext*, VSCore*, const VSAPI*) {
  return reason == arInitial ? api->addFrameRef(sources[n]) : NULL;
}

static void VS_CC arrive(void*, const VSFrame* frame, int n, VSNode*, const char* error) {
  if (!frame) fprintf(stderr, "frame %d: %s\n", n, error);
  results[n] = frame;
  ReleaseSemaphore(arrivals, 1, NULL);
}

// Reads into `writable` if there is one, and otherwise writes the frame.
static void move_rows(FILE* file, const VSFrame* frame, VSFrame* writable) {
  const VSVideoFormat* const form = api->getVideoFrameFormat(frame);
  for (int plane = 0; plane < form->numPlanes; ++plane)
    for (int y = 0; y < api->getFrameHeight(frame, plane); ++y) {
      const size_t bytes = api->getFrameWidth(frame, plane) * form->bytesPerSample;
      const ptrdiff_t offset = y * api->getStride(frame, plane);
      require(writable ? fread(api->getWritePtr(writable, plane) + offset, bytes, 1, file)
                       : fwrite(api->getReadPtr(frame, plane) + offset, bytes, 1, file),
              "a file is too short");
    }
}

int main(int argc, char** argv) {
  const HMODULE library = LoadLibraryExA(argv[core_path], NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
  require(library != NULL, "the core doesn't load");
  api = ((VSGetVapourSynthAPI)(void*)GetProcAddress(library, "getVapourSynthAPI"))(VAPOURSYNTH_API_VERSION);
  VSCore* const core = api->createCore(ccfDisableAutoLoading);
  api->setThreadCount(8, core);
  VSMap* arguments = api->createMap();
  api->mapSetData(arguments, "path", argv[plugin_path], -1, dtUtf8, maReplace);
  api->freeMap(call(core, "std", "LoadPlugin", arguments));

  VSVideoInfo info = {{0}, 24, 1, atoi(argv[width]), atoi(argv[height]), atoi(argv[length])};
  require(api->getVideoFormatByID(&info.format, atoi(argv[format]), core), "no such format");
  FILE *const in = fopen(argv[in_path], "rb"), *const out = fopen(argv[out_path], "wb");
  for (int n = 0; n < info.numFrames; ++n) {
    VSFrame* const frame = api->newVideoFrame(&info.format, info.width, info.height, NULL, core);
    move_rows(in, sources[n] = frame, frame);
  }
  arguments = api->createMap();
  VSNode* const source = api->createVideoFilter2("source", &info, serve, NULL, fmParallel, NULL, 0, NULL, core);
  api->mapConsumeNode(arguments, "src", source, maReplace);
  for (int index = first_argument; index < argc; ++index) {
    const char* const name = strtok(argv[index], "=");
    api->mapSetFloat(arguments, name, atof(strtok(NULL, "=")), maAppend);
  }
  VSMap* const made = call(core, argv[space], argv[filter], arguments);
  VSNode* const node = api->mapGetNode(made, "clip", 0, NULL);
  api->freeMap(made);

  arrivals = CreateSemaphoreA(NULL, 0, info.numFrames, NULL);
  for (int n = 0; n < info.numFrames; ++n) api->getFrameAsync(n, node, arrive, NULL);
  for (int n = 0; n < info.numFrames; ++n) WaitForSingleObject(arrivals, INFINITE);
  int failed = 0;
  for (int n = 0; n < info.numFrames; ++n) {
    if (results[n]) move_rows(out, results[n], NULL);
    failed |= !results[n];
    api->freeFrame(results[n]);
    api->freeFrame(sources[n]);
  }
  api->freeNode(node);
  api->freeCore(core);
  return fclose(out) || failed;
}
