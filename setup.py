from setuptools import find_packages, setup

setup(
    packages=[*find_packages("app"), "fightcam.models"],
    package_dir={"": "app", "fightcam.models": "models"},
    package_data={
        "fightcam.models": ["*.tflite", "*.md"],
        "": ["templates/*", "static/*"],
    },
)
