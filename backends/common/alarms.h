// How data fails a call: an index out of range, say.

namespace ap {

// Notes a failure in a register, and tells the host as its scope ends. A store at each test would make loads wait.
struct Alarm {
  int32* flag;
  bool raised;

  AP_FN explicit Alarm(int32* flag) : flag(flag), raised(false) {}

  template <typename T>
  AP_FN T unless(bool condition, T value) {
    raised |= !condition;
    return value;
  }

  AP_FN ~Alarm() {
    if (raised) *flag = 1;
  }
};

}  // namespace ap
