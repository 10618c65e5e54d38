// SPDX-License-Identifier: GPL-2.0
/*
 * Tell a sample of a KVM guest from one of the host code around it.
 *
 * PF_VCPU covers both, and perf_guest_state(), which knows, is not exported. So this asks
 * the vCPU as KVM's own callback does. It has a file of its own because KVM's header is large.
 */
#include "sample/guest.h"

#if IS_ENABLED(CONFIG_KVM)
#include <linux/kvm_host.h>

/* Only KVM sets PF_VCPU, and only while the thread's one preempt notifier is a vCPU's. */
bool __lbr_cs_interrupted_guest(void)
{
	struct kvm_vcpu *vcpu = hlist_entry_safe(current->preempt_notifiers.first, struct kvm_vcpu,
						 preempt_notifier.link);

	return kvm_arch_pmi_in_guest(vcpu);
}
#else
bool __lbr_cs_interrupted_guest(void)
{
	return false;
}
#endif
