#include <QCoreApplication>

/// ThreadSanitizer cannot see the lock inside Debian's Qt that orders a queued call after its posting.
/// This tells it, so that handing a job's result to the window is not taken for a race.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void __tsan_acquire(void* address);
void __tsan_release(void* address);

#define QL_INVOKE(prefix) \
  prefix##_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv
bool QL_INVOKE(__real_)(QObject* receiver, void* call, Qt::ConnectionType type, void* result);
bool QL_INVOKE(__wrap_)(QObject* receiver, void* call, Qt::ConnectionType type, void* result) {
  __tsan_release(receiver);
  return QL_INVOKE(__real_)(receiver, call, type, result);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace {

struct Deliveries : QObject {
  using QObject::QObject;
  bool eventFilter(QObject* receiver, QEvent* event) override {
    if (event->type() == QEvent::MetaCall) __tsan_acquire(receiver);
    return false;
  }
};

void watchDeliveries() { qApp->installEventFilter(new Deliveries(qApp)); }

}  // namespace

Q_COREAPP_STARTUP_FUNCTION(watchDeliveries)
