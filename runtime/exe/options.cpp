#include "options.h"

#include "../calls/arguments.h"
#include "numbers.h"

namespace aotpack {
namespace {

struct Assignment {
  const char* option;
  Piece name;
  const char* value;
};

const char* label(const char* name) { return name; }

template <typename T>
const char* label(const T& item) {
  return item.name;
}

// The index of the item with this name, or -1.
template <typename T>
int64 find(Span<T> items, const Piece& name) {
  for (int64 i = 0; i < items.count; ++i)
    if (strncmp(label(items[i]), name.text, name.value) == 0 && !label(items[i])[name.value]) return i;
  return -1;
}

template <typename T>
Text list_names(Span<T> items, Text names = {}) {
  for (const T& item : items) names.add_item(label(item));
  return names;
}

Span<const TensorArgument> inputs_of(const Function& function) {
  return {function.tensors.items, function.input_count};
}

Span<const TensorArgument> outputs_of(const Function& function) {
  return {function.tensors.items + function.input_count, function.tensors.count - function.input_count};
}

Text list_choices(const Function& function, int64 type) {
  Text choices;
  unsigned listed = 0;
  for (const Variant& variant : function.variants) {
    const unsigned bit = 1u << static_cast<int>(variant.types[type]);
    if (!(listed & bit)) choices.add_item(name_of(variant.types[type]));
    listed |= bit;
  }
  return choices;
}

// Gives each NAME=VALUE its place in the options.
class Assigner {
 public:
  Assigner(Options& options, Error& error) : options_(options), function_(*options.function), error_(error) {}

  bool assign_all(const List<Assignment>& assignments) {
    if (!options_.sizes.resize(function_.sizes.count) || !options_.types.resize(function_.type_names.count) ||
        !options_.tensors.resize(function_.tensors.count) || !options_.params.resize(function_.params.count))
      return error_.out_of_memory();
    for (int64& size : options_.sizes) size = -1;
    for (DType& type : options_.types) type = DType::none;
    for (const Assignment& given : assignments)
      if (!assign(given)) return false;
    return options_.help || options_.list || check_params();
  }

 private:
  bool assign(const Assignment& given) {
    if (equal(given.option, "--size")) return assign_size(given);
    if (equal(given.option, "--type")) return assign_type(given);
    return equal(given.option, "--in") ? assign_input(given) : assign_output(given);
  }

  bool assign_size(const Assignment& given) {
    const int64 index = find(function_.sizes, given.name);
    if (index < 0) return unknown(given, "size", list_names(function_.sizes));
    if (options_.sizes[index] >= 0) return repeated(given);
    const char* digits = given.value;
    uint64 size = 0;
    if (!read_digits(digits, max_size, size) || *digits)
      return error_.refuse("the size {} is '{}', and must be an integer from 0 to 2^40", given.name, given.value);
    options_.sizes[index] = static_cast<int64>(size);
    return true;
  }

  bool assign_type(const Assignment& given) {
    const int64 index = find(function_.type_names, given.name);
    if (index < 0) return unknown(given, "generic type", list_names(function_.type_names));
    if (options_.types[index] != DType::none) return repeated(given);
    for (const Variant& variant : function_.variants)
      if (spells(given.value, name_of(variant.types[index]))) options_.types[index] = variant.types[index];
    return options_.types[index] != DType::none ||
           error_.refuse("the type {} is '{}', and must be one of {}", given.name, given.value,
                         list_choices(function_, index));
  }

  bool assign_input(const Assignment& given) {
    if (const int64 index = find(function_.params, given.name); index >= 0) return set(options_.params[index], given);
    if (const int64 index = find(inputs_of(function_), given.name); index >= 0)
      return set(options_.tensors[index], given);
    return unknown(given, "input or param", list_names(function_.params, list_names(inputs_of(function_))));
  }

  bool assign_output(const Assignment& given) {
    const int64 index = find(outputs_of(function_), given.name);
    if (index < 0) return unknown(given, "output", list_names(outputs_of(function_)));
    const char* const suffix = strrchr(given.value, '.');
    if (!suffix || !spells(suffix, ".npy"))
      return error_.refuse("the file for '{}' is {}, and its name must end in .npy", given.name, given.value);
    for (int64 other = function_.input_count; other < function_.tensors.count; ++other)
      if (const char* const file = options_.tensors[other]; file && equal(file, given.value))
        return error_.refuse("{} is already the file for '{}'", file, function_.tensors[other].name);
    return set(options_.tensors[function_.input_count + index], given);
  }

  bool check_params() {
    for (int64 index = 0; index < function_.params.count; ++index) {
      const Param& param = function_.params[index];
      const char* const text = options_.params[index] ? options_.params[index] : param.default_text;
      if (!text && param.level.picture < 0)
        return error_.refuse("the param '{}' has no default: add --in {}=VALUE", param.name, param.name);
      if (uint64 bits = 0; text && !parse_value(text, param.dtype, bits))
        return error_.refuse("the param '{}' is '{}', and must be a value of {}", param.name, text,
                             name_of(param.dtype));
    }
    return true;
  }

  bool set(const char*& place, const Assignment& given) {
    if (place) return repeated(given);
    place = given.value;
    return true;
  }

  bool repeated(const Assignment& given) { return error_.refuse("{} {} is given twice", given.option, given.name); }

  bool unknown(const Assignment& given, const char* kind, const Text& names) {
    return error_.refuse("{} has no {} '{}'; it has {}", function_.name, kind, given.name,
                         names.empty() ? "none" : names.c_str());
  }

  Options& options_;
  const Function& function_;
  Error& error_;
};

bool* find_flag(Options& options, const char* word) {
  if (equal(word, "--help") || equal(word, "-h")) return &options.help;
  if (equal(word, "--list")) return &options.list;
  if (equal(word, "--check")) return &options.check;
  return equal(word, "--bench") ? &options.bench : nullptr;
}

// A file made from noise looks like a result.
bool check_nothing_is_invented(const Options& options, Error& error) {
  const Function& function = *options.function;
  bool writes = false;
  for (int64 index = function.input_count; index < function.tensors.count; ++index)
    writes |= options.tensors[index] != nullptr;
  for (int64 index = 0; writes && index < function.input_count; ++index)
    if (const char* const name = function.tensors[index].name; !options.tensors[index])
      return error.refuse("--out needs every input, and '{}' has none: add --in {}=FILE, or --fill random for noise",
                          name, name);
  return true;
}

// The type of a tensor: its dtype, or the generic type that it follows.
const char* type_of(const Function& function, int64 tensor) {
  for (int64 type = 0; type < function.type_names.count; ++type) {
    bool follows = true;
    for (const Variant& variant : function.variants) follows &= variant.dtypes[tensor] == variant.types[type];
    if (follows) return function.type_names[type];
  }
  for (const Variant& variant : function.variants)
    if (variant.dtypes[tensor] != function.variants[0].dtypes[tensor]) return "generic";
  return name_of(function.variants[0].dtypes[tensor]);
}

}  // namespace

bool parse_options(const Package& package, const List<const char*>& words, Options& options, Error& error) {
  constexpr const char* valued[] = {"--function", "--device", "--size", "--in", "--out", "--type", "--bits", "--fill"};
  const char* function = package.functions.count > 0 ? package.functions[0].name : "";
  const char* fill = nullptr;
  List<Assignment> assignments;
  for (int64 next = 0; next < words.count();) {
    const char* const word = words[next++];
    if (bool* const flag = find_flag(options, word)) {
      *flag = true;
      continue;
    }
    const int64 length = static_cast<int64>(strcspn(word, "="));
    const int64 index = find(Span<const char* const>(valued), {word, length});
    if (index < 0) return error.refuse("'{}' is not an option", word);
    const char* const option = valued[index];
    const char* const value = word[length] ? word + length + 1 : next < words.count() ? words[next++] : "";
    const char* const sign = strchr(value, '=');
    if (!*value) return error.refuse("{} needs a value", option);
    if (equal(option, "--function")) {
      function = value;
    } else if (equal(option, "--device")) {
      List<char>& text = options.device_text;
      if (!text.resize(static_cast<int64>(strlen(value)) + 1)) return error.out_of_memory();
      const bool has_card = strchr(value, ' ');  // a card's name is only ever quoted back
      for (int64 i = 0; i < text.count(); ++i) text[i] = has_card ? value[i] : lower_case(value[i]);
      options.device = text.begin();
    } else if (const char* digits = value; equal(option, "--bits")) {
      uint64 bits = 0;
      if (!read_digits(digits, 16, bits) || *digits || bits < 8)
        return error.refuse("--bits takes a number from 8 to 16, and got '{}'", value);
      options.bits = static_cast<int>(bits);
    } else if (equal(option, "--fill")) {
      fill = value;
      if (!spells(fill, "random") && !spells(fill, "antares"))
        return error.refuse("--fill takes random or antares, and got '{}'", fill);
      if (spells(fill, "antares") && !antares_fill)
        return error.refuse(
            "--fill antares needs a package with one of Antares' programs\n  `aotpack run SPEC` has it for any spec");
    } else if (!sign || !sign[1]) {
      return error.refuse("{} takes NAME=VALUE, and got '{}'", option, value);
    } else if (!assignments.push({option, {value, sign - value}, sign + 1})) {
      return error.out_of_memory();
    }
  }
  if (package.functions.count == 0)
    return options.help || options.list ||
           error.refuse(
               "{} has only kernels with no annotation, which don't say how to launch them\n"
               "  call them through {}.h or from Python, or annotate one",
               package.name, package.name);
  const int64 index = find(package.functions, function);
  if (index < 0)
    return error.refuse("{} has no function '{}'; it has {}", package.name, function, list_names(package.functions));
  options.function = &package.functions[index];
  options.fills_as_antares = fill ? spells(fill, "antares") : options.function->from_antares;
  return Assigner(options, error).assign_all(assignments) &&
         (fill || options.help || options.list || check_nothing_is_invented(options, error));
}

Text usage(const char* program) {
  return format(R"(usage: {} [OPTION]...
Runs one function once, and summarises its outputs.

  --function F      the function; by default the first
  --device D        auto, cpu, hip[:N], cuda[:N] or sim[:TARGET]; by default $AOTPACK_DEVICE, else auto
  --size H=9        a size that no --in file gives
  --in NAME=FILE    an input, from a .npy file
  --in NAME=VALUE   a param, or one value for all of an input
  --out NAME=FILE   write an output to a .npy file
  --type T=uint16   a generic type that no --in file gives
  --bits N          the pictures' depth, from 8 to 16, for `peak` and its kin and for the fill
  --fill F          for inputs with no --in: random, which is seeded; or antares, which also prints Antares' digests,
                    and is the default for Antares' programs. With --out there is no default
  --check           compare the outputs with those of the cpu device
  --bench           time the function on tensors that stay on the device
  --list            show the functions, the targets, and this machine's GPU runtimes and GPUs
  --help            show this

Exit status: 0 done, 1 the input or the machine is at fault, 2 wrong usage.)",
                program);
}

Text describe_function(const Function& function) {
  Text inputs, outputs, sizes;
  for (int64 i = 0; i < function.tensors.count; ++i) {
    const TensorArgument& tensor = function.tensors[i];
    Text& list = i < function.input_count ? inputs : outputs;
    list.add_item(format("{}: {}{}", tensor.name, type_of(function, i), describe_shape(tensor)));
  }
  for (const Param& param : function.params) {
    inputs.add_item(format("{}: {}", param.name, name_of(param.dtype)));
    if (param.default_text && !param.level.follows) inputs.add(" = {}", param.default_text);
  }
  Text text = format("{}({}) -> {}", function.name, inputs, outputs);
  for (int64 i = 0; i < function.type_names.count; ++i)
    text.add("\n      {} is one of {}", function.type_names[i], list_choices(function, i));
  for (const Param& param : function.params) {
    if (param.range.text) text.add("\n      {} is {}", param.name, param.range.text);
    if (param.level.follows)
      text.add("\n      {} follows the type of {}", param.name, function.tensors[param.level.picture].name);
  }
  for (const Size& size : function.sizes)
    if (size.typical >= 0) sizes.add_item(format("{}={}", size.name, size.typical));
  if (!sizes.empty()) text.add("\n      typical sizes: {}", sizes);
  return text;
}

}  // namespace aotpack
