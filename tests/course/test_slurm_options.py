"""A site's own options, as each kind of job gets them."""

import pytest

from autograder.course.slurm import Slurm

SITE = ("--qos=class", "--constraint=a100|h100", "--gres=gpu:a100:1,tmp:9G", "--mem-per-gpu=9G")
ALWAYS = ["--time=00:30:00", "--cpus-per-task=4"]


def test_an_option_replaces_the_setting_that_it_stands_for():
    assert Slurm(options=SITE).arguments() == [*ALWAYS, *SITE]
    assert "--gpus=1" in Slurm(options=("--gres=tmp:9G", "--gres=gpumem:9G")).arguments()


@pytest.mark.parametrize("option", ["--gres=gpu:1", "--gres=gpu", "--gpus-per-node=1", "--gpus=2"])
def test_an_option_counts_as_a_gpu(option):
    slurm = Slurm(gpus="", options=(option, "--gpu-bind=closest"))
    assert slurm.has_gpu
    assert not slurm.without_gpu().has_gpu
    assert slurm.without_gpu().arguments() == [*ALWAYS, "--mem=24G"]


def test_without_a_gpu_the_rest_stays():
    rest = ["--mem=24G", *SITE[:2], "--gres=tmp:9G"]
    assert Slurm(options=SITE).without_gpu().arguments() == [*ALWAYS, *rest]


def test_students_debug_on_their_own_gpu_and_mail_nobody():
    slurm = Slurm(debug_gpus="t4:1", options=(*SITE, "--mail-user=staff@example.edu"))
    assert slurm.for_students(debugging=False).arguments() == [*ALWAYS, *SITE]
    smaller = ["--qos=class", "--mem-per-gpu=9G", "--gres=gpu:t4:1,tmp:9G"]
    assert slurm.for_students(debugging=True).arguments() == [*ALWAYS, *smaller]


@pytest.mark.parametrize(
    "option", ["-C a100", "--qos high", "qos=a", "--qos=a --hold", "--qos=a\nls", "--array=1", ""]
)
def test_what_is_not_one_option_of_the_site_s_is_refused(option):
    with pytest.raises(ValueError, match="options"):
        Slurm(options=(option,))
