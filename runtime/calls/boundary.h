// What each function of the C API does on its way in and out.
#pragma once

#include "context.h"

namespace aotpack::api {

inline bool check_context(const Context* context, Error& error) {
  return context || error.refuse("'context' is null, and must be an open context");
}

inline bool check_context(const Context* context, const Package& package, Error& error) {
  if (!check_context(context, error)) return false;
  return context->package == &package ||
         error.refuse("'context' belongs to another package, and must come from {}_context_open", package.name);
}

inline int report(const Error& error, ErrorText* text) {
  if (text) copy_text(text->text, error.text.c_str());
  return static_cast<int>(error.status);
}

}  // namespace aotpack::api
