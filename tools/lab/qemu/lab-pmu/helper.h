/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that translated code calls. QEMU includes this several times. */
DEF_HELPER_FLAGS_4(lab_near_branch, TCG_CALL_NO_WG, void, env, i32, tl, tl)
DEF_HELPER_2(lab_far_branch, void, env, tl)
DEF_HELPER_1(lab_tripwire, void, env)
DEF_HELPER_2(lab_xsaves, void, env, tl)
DEF_HELPER_2(lab_xrstors, void, env, tl)
